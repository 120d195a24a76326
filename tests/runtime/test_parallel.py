import pytest

from exdet.parallel import ordered_map


@pytest.mark.parametrize("threads", [1, 3])
def test_an_error_in_the_items_comes_after_all_earlier_results(threads):
    def items():
        yield from range(20)
        raise OSError("cut short")

    results = []
    with ordered_map(threads) as map_, pytest.raises(OSError, match="cut short"):
        results.extend(map_(str, items()))
    assert results == [str(number) for number in range(20)]
