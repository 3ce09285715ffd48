import pytest

import hopwire as hw
from hopwire.settings import OHMS, quantity


@pytest.mark.parametrize(
    ("text", "ohms"),
    [
        *[(text, 4700) for text in ("4.7k", "4k7", "4K7", "4.7 kΩ", "4700", "4.7e3", "4.7 kOhm")],
        *[(text, 2.2e6) for text in ("2.2M", "2.2meg", "2.2MEG", "2M2")],
        ("4R7", 4.7),
        ("2m", 2e-3),
        ("1µ", 1e-6),
    ],
)
def test_values_read_as_engineers_type_them(text, ohms):
    assert quantity(text, *OHMS) == pytest.approx(ohms)


@pytest.mark.parametrize("text", ["1,5k", "10 nF", "lots", "", "inf", "nan", "k", "1 = 2", "3 # 4"])
def test_unclear_values_are_refused(text):
    with pytest.raises(hw.InputError):
        quantity(text, *OHMS)


def test_shares():
    assert hw.Campaign(tolerance="1%").tolerance == hw.Campaign(tolerance=0.01).tolerance
    with pytest.raises(hw.InputError, match='tolerance: 5 would be 500%; write "5%"'):
        hw.Campaign(tolerance=5)


def test_the_api_gives_the_design_files_messages():
    with pytest.raises(hw.InputError, match="suply: unknown key; did you mean 'supply'"):
        hw.Hardware(suply=5)
