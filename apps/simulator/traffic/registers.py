"""Who is who: the TMS's terminals as they stand now, the switch's chain, and the MMS."""

from collections.abc import Mapping
from random import Random

from apps.estate import models as tables
from apps.simulator.recorder import Recorder
from apps.simulator.script import Script
from apps.simulator.world import names
from apps.simulator.world.calendar import DAY
from apps.simulator.world.fleet import TEMPLATE_FEES, Merchant, Terminal, category_fee
from apps.simulator.world.secrets import HOSTILE_TEXTS, IBAN, PASSWORD_HASH

KYC_METHODS = ("company_registry", "owner_identity", "site_visit")


def record_registers(script: Script, out: Recorder, silent_since: Mapping[Terminal, int]) -> None:
    world, random = script.world, script.world.random("registers")
    _record_tariffs(out)
    for merchant in world.merchants:
        joined = world.calendar.at(0) - random.randint(60 * DAY, 900 * DAY)
        _record_in_mms(out, random, merchant, joined)
        acquirer_id = out.add(tables.AcquirerMerchant, mid=merchant.mid, name=merchant.name)
        for terminal in merchant.terminals:
            _record_at_switch(out, terminal, acquirer_id)
            is_hostile = random.random() < (0.5 if terminal in script.spared else 0.01)
            out.add(
                tables.Terminal,
                serial_number=terminal.serial,
                vendor=terminal.vendor,
                model=terminal.model,
                firmware_version=f"{terminal.firmware_band}.{random.randrange(8)}",
                area=terminal.area,
                group_name=terminal.group_name,
                tier=terminal.tier,
                merchant_id=terminal.typed_merchant,
                connectivity=terminal.connectivity,
                carrier=terminal.carrier,
                status="offline" if terminal in silent_since else "online",
                heart=silent_since.get(terminal, world.calendar.now) - random.randrange(60),
                app_version=terminal.versions["application"],
                parameter_config_version=terminal.versions["parameter"],
                emv_config_version=terminal.versions["emv_config"],
                keys_config_version=terminal.versions["keys_config"],
                remark=random.choice(HOSTILE_TEXTS) if is_hostile else None,
                inserted_at=joined,
            )


def _record_at_switch(out: Recorder, terminal: Terminal, merchant_id: int) -> None:
    acquirer_id = out.add(tables.AcquirerTerminal, tid=terminal.tid, acquirer_merchant_id=merchant_id)
    for spelling in terminal.switch_serials:
        device_id = out.add(tables.PosTerminal, serial_number=spelling, pos_merchant_id=merchant_id)
        out.add_unnumbered(tables.TerminalLink, {"pos_terminal_id": device_id, "acquirer_terminal_id": acquirer_id})


def _record_tariffs(out: Recorder) -> None:
    card_types = [out.add(tables.CardType, name=name) for name in ("Debit", "Credit")]
    for place, fee in enumerate(TEMPLATE_FEES):
        template_id = out.add(tables.MdrTemplate, name=f"Tariff {'ABC'[place]}", is_active=True)
        for card_type in card_types:
            out.add(tables.MdrRate, mdr_template_id=template_id, card_type_id=card_type, rate_pct=fee)
    for trade, (description, code, risk_tier) in enumerate(names.TRADES):
        mcc_id = out.add(tables.Mcc, code=code, description=description, risk_tier=risk_tier)
        for card_type in card_types:
            out.add(tables.MccMdrRate, mcc_id=mcc_id, card_type_id=card_type, rate_pct=category_fee(trade))


def _record_in_mms(out: Recorder, random: Random, merchant: Merchant, joined: int) -> None:
    password = f"{PASSWORD_HASH}{random.getrandbits(64):x}"
    email = f"shop{merchant.mid[-6:]}@example.org"
    user_id = out.add(tables.Merchant, name=merchant.name, email=email, password=password, created_at=joined)
    out.add(tables.Store, user_id=user_id, name=merchant.name, area=merchant.area)
    for method, status in zip(KYC_METHODS, ("approved", "approved", merchant.kyc), strict=True):
        out.add(
            tables.KycRequest, user_id=user_id, method=method, status=status, created_at=joined, updated_at=joined + DAY
        )
    if merchant.in_mms:
        out.add(
            tables.MerchantMetadata,
            user_id=user_id,
            merchant_refrence_number=merchant.mid,
            mc_code=f"C{user_id:05}",
            mcc_id=merchant.trade + 1,
            group_code=merchant.terminals[0].group_name[:4].upper(),
            contract_approval_status="approved",
            mdr_template_id=TEMPLATE_FEES.index(merchant.fee_basis_points) + 1 if merchant.has_fee_template else None,
            iban=IBAN,
        )
