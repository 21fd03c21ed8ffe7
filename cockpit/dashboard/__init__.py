"""`cockpit dash`: a face on the client. No other package knows Textual."""
