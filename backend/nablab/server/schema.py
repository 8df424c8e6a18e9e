"""`python -m nablab.server.schema` prints the OpenAPI document, without starting anything."""

import json

from nablab.server.app import Api

if __name__ == "__main__":
    print(json.dumps(Api().openapi(), indent=2))
