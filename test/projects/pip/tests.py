import unittest

import idna


class Names(unittest.TestCase):
    def test_loads_its_dependency(self):
        self.assertEqual(idna.encode("example.org"), b"example.org")

    def test_already_fails(self):
        self.fail()
