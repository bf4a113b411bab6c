def greet(name: str, loud: bool) -> str:
    """Say hello to someone."""
    greeting = f"Hello, {name}"
    return greeting.upper() if loud else greeting
