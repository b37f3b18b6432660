"""A session joined to other libraries: MCP, three agent frameworks and OpenTelemetry.

Each module needs the extra of its name. Start at `common.py`, through which every adapter reaches the pipeline.
"""
