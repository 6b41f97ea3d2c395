import gc

import pytest

from service.http.interpreter import no_full_collection


@pytest.fixture(autouse=True)
def thresholds_restored():
    before = gc.get_threshold()
    yield
    gc.set_threshold(*before)


def is_due_after(middle_collections):
    return middle_collections > gc.get_threshold()[2]


def test_full_collections_wait_for_the_last_large_request_even_if_it_fails():
    def fail_after_another_has_ended():
        with no_full_collection():
            with no_full_collection():
                pass
            assert not is_due_after(10**6)
            raise KeyError

    with pytest.raises(KeyError):
        fail_after_another_has_ended()
    assert is_due_after(1000)
