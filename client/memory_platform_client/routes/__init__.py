"""The API's routes as methods, by area. `subject` may be left out only with a confined key or a token."""
