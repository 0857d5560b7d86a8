"""What counts as personal data, and what is done about it."""

from typing import Literal, get_args

from prep_assets.config.base import Settings

PersonalType = Literal["email", "phone", "resident_id", "bank_card", "ip_address", "secret", "messenger_id"]
PERSONAL_TYPES: tuple[PersonalType, ...] = get_args(PersonalType)


class Privacy(Settings):
    action: Literal["mask", "drop", "keep"] = "mask"
    """Masking keeps the document, of which an address or a number is rarely more than a small part."""
    types: tuple[PersonalType, ...] = PERSONAL_TYPES
    """All of them, since a model can repeat what it was trained on."""
