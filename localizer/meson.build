subdir('locate')
subdir('jobs')
subdir('report')
