"""Files of pollutant concentrations, as monitoring stations publish them."""
