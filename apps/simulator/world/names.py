"""The invented names from which each estate draws its own."""

ZONES = (
    "UTC", "Europe/London", "Europe/Warsaw", "Africa/Nairobi", "Asia/Riyadh", "Asia/Kolkata", "Asia/Kathmandu",
    "Asia/Singapore", "Australia/Adelaide", "America/Sao_Paulo", "America/Chicago",
)  # fmt: skip
PLACES = (
    "Ashgrove", "Bellmouth", "Castle Quay", "Dockside", "Eastmere", "Fenwick", "Glen Harrow", "Highgate", "Ironbridge",
    "Kingsmead", "Larkhill", "Marlow Bay", "Northfield", "Old Town", "Port Ellery", "Redcliffe", "São Bento",
    "St Aldric", "Thornbury", "Upper Weir", "Westhaven", "Yarrow Cross",
)  # fmt: skip
NUMBERED_PLACES = ("Zone {}", "District {}", "Sector {}")
VENDORS = ("Altair", "Brixon", "Corvid", "Daxo", "Elmet", "Fintrel", "Kestra", "Lumio", "Torvik")
MODEL_FORMATS = ("{letter}{number}0", "{letter}X-{number}", "{letter}{number} Pro", "{letter}P{number}")
CARRIERS = ("Aerolink", "BlueWave", "Cellora", "Meridian", "Orbitel", "Skyreach", "Telvia", "Zenitel")
GROUPS = ("grocers", "forecourts", "hospitality", "pharmacies", "kiosks", "fashion", "transit", "clinics")
TIERS = (("basic", "plus", "premier"), ("bronze", "silver", "platinum"), ("lite", "regular", "vip"))
APPS = ("TillPay", "CounterPOS", "SwiftSale", "TapDesk")
PROFILES = ("Counter profile", "Regional overlay", "Seasonal overlay", "Pilot profile")
STAFF = ("ops.desk", "fleet.admin", "night.shift", "field.support")

SHOP_FIRST_WORDS = (
    "Amber", "Birch", "Cobalt", "Copper", "Crème", "Dapper", "Ember", "Fable", "Ginger", "Hazel", "Indigo", "Ivory",
    "Jade", "Juniper", "Linden", "Maple", "Mellow", "Nutmeg", "O'Hara", "Olive", "Pepper", "Rowan", "Saffron", "Sage",
    "Tamarind", "Umber", "Velvet", "Willow",
)  # fmt: skip
SHOP_SECOND_WORDS = (
    "Anchor", "Badger", "Barrel", "Bell", "Crane", "Crown", "Finch", "Fox", "Garden", "Hare", "Heron", "Kettle",
    "Lantern", "Leaf", "Lion", "Moon", "Otter", "Owl", "Robin", "Spoon", "Star", "Swan", "Thistle", "Wren",
)  # fmt: skip
# What is sold, its merchant category code, and its risk tier.
TRADES = (
    ("Bakery", "5462", "low"),
    ("Books", "5942", "low"),
    ("Bistro", "5812", "medium"),
    ("Chemist", "5912", "low"),
    ("Electronics", "5732", "high"),
    ("Motors", "5541", "medium"),
    ("Outfitters", "5651", "low"),
    ("Travel", "4722", "high"),
)
RISK_RULES = (
    "Large single sale", "Repeat card", "After hours", "Round amounts", "Keyed entry", "Cross-border card",
    "Rapid sequence", "Dormant merchant", "Fallback swipe",
)  # fmt: skip
QR_RULES = ("daily_cap", "wallet_blocklist", "geo_fence", "per_sale_ceiling", "new_wallet_cooloff", "mcc_restricted")
