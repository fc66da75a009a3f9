"""Models that fit to windows, predict from windows, save and load."""

import os

# LightGBM's idle threads otherwise spin, which made it a hundred times slower beside other busy processes.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
