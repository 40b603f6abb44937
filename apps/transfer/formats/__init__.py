"""One module for each format, whose `Format` turns the rows of a file into `Incoming` memories."""
