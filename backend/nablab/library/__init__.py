"""Training from Python, with no server: `nablab.fit`, and the model that it gives."""
