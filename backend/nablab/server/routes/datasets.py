"""The catalogue of data sets."""

from fastapi import APIRouter, HTTPException
from pydantic import BaseModel

from nablab.data import CATALOGUE, CatalogueEntry

router = APIRouter(prefix="/datasets", tags=["data sets"])


class DatasetList(BaseModel):
    datasets: list[CatalogueEntry]


@router.get("")
def list_datasets() -> DatasetList:
    return DatasetList(datasets=list(CATALOGUE.values()))


@router.get("/{id}")
def get_dataset(id: str) -> CatalogueEntry:
    if id not in CATALOGUE:
        raise HTTPException(404, f"There is no such data set. Choose from {', '.join(CATALOGUE)}.")
    return CATALOGUE[id]
