# A preset
threshold: 5.5
drift: off
"--sorter": graph
