"""What the builder shows on a layer's card."""

from pydantic import BaseModel, Field


class LayerSummary(BaseModel):
    name: str = Field(description='Its place, from 1: "2", or "2.1" in a block. Names tensors.')
    shape: list[int] = Field(description="Of its output, without the batch.")
    parameters: int
    activation: str | None = Field(None, description="The output layer's, with `auto` decided.")
    working: str | None = Field(None, description="How the shape comes about.")
    receptive_field: int | None = Field(None, description="The input pixels across one unit sees.")
    children: "list[LayerSummary] | None" = Field(
        None, description="A residual block's layers, or a parallel block's, branch after branch."
    )
    branches: "list[list[LayerSummary]] | None" = Field(
        None, description="A parallel block's children, grouped."
    )
