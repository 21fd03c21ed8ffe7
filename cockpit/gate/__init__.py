"""The rules of delegation: who may ask for what, and which files a pane may change."""
