"""A user's own data: taking it in, keeping it, and offering it as any other set is offered."""
