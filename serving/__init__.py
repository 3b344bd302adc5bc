"""The Ray Serve graph, with its schemas, config and page."""
