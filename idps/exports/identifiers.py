"""UUIDs that are the same whenever they are made from the same words, and their DICOM form."""

import json
from uuid import UUID, uuid5

NAMESPACE = UUID("6f0c5b0e-93d1-4b57-8a0c-2f4e7d1a9c36")
"""Stands for idps. Changing it would change every UID that users have already sent."""


def uuid_of(*words: str) -> UUID:
    return uuid5(NAMESPACE, json.dumps(words))


def uid_of(*words: str) -> str:
    """A UID under the root 2.25, which is set aside for UUIDs and needs no registration."""
    return f"2.25.{uuid_of(*words).int}"
