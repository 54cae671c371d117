"""The guided search: learn what each tool does with data, and run the routes that this suggests."""
