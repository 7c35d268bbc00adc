"""Each module here adds its `app` to the command.

They import the product inside their functions, so that `recourse --help` starts at once.
"""
