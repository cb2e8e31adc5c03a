module shop.test/prices

go 1.22
