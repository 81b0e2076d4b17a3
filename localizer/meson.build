subdir('locate')
subdir('jobs')
