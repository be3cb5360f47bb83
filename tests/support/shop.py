"""What a whole query of the built-in shop must find."""

HOME = "https://shop.wdsmock.test/"

# Each product's URL, name and price.
PRODUCTS = [
    (HOME + "products/brass-lamp", "Brass lamp", "49.00"),
    (HOME + "products/desk-lamp", "Desk lamp", "24.50"),
    (HOME + "products/floor-lamp", "Floor lamp", "89.00"),
    (HOME + "products/paper-lantern", "Paper lantern", "9.90"),
    (HOME + "products/reading-light", "Reading light", "19.00"),
    (HOME + "products/salt-and-pepper", "Salt & pepper set", "14.00"),
    (HOME + "products/cafe-table", "Café table", "120.00"),
    (HOME + "products/teapot", "Teapot", "18.75"),
]
