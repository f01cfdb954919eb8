"""Metal-rich and metal-poor stars in one halo, which weigh it at two radii (Walker & Peñarrubia 2011)."""
