about: Take a picture with a command, and have a vision model judge it.
options:
  capture:  # prints the image, such as: adb exec-out screencap -p
steps:
  picture:
    run: "{{ capture }}"
    timeout: 1m
  verdict:
    role: viewer
    images: picture
    text: "{{ goal }}"
