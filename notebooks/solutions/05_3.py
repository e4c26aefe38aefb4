from mcp.server import MCPServer

gears = MCPServer("gears", log_level="CRITICAL")


@gears.tool(annotations={"readOnlyHint": True})
def gear_ratio(front: int, rear: int) -> float:
    """How often the wheel turns for one turn of the pedals, from the sprockets' teeth."""
    return front / rear
