def stays_inside(root, path):
    # As text, "shop-accounts" starts with "shop". As a path, it is another folder.
    return (root / path).resolve().is_relative_to(root.resolve())
