"""Learn how each tool is called and what it does with data. This fills the flow graph, and makes no finding."""
