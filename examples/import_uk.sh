#!/bin/sh
# Four British stations with ERA5 weather, from Parquet files that name their own units and zone.
# Usage: PM25_TEST_DATA=FOLDER sh examples/import_uk.sh NEW_WORKSPACE
set -eu
data=${PM25_TEST_DATA:?must name the folder of public data sets}
export PM25_WORKSPACE="${1:?name a folder for the new workspace}"

mkdir -p "$PM25_WORKSPACE"
cat > "$PM25_WORKSPACE/stations.csv" <<END
station,latitude,longitude,city
KC1,51.521,-0.213,London
MY1,51.523,-0.155,London
BMLD,52.481,-1.918,Birmingham
BIRR,52.476,-1.875,Birmingham
END
pm25 init "$PM25_WORKSPACE" --stations "$PM25_WORKSPACE/stations.csv" --timezone Europe/London
pm25 import "$data/uk-era5"
