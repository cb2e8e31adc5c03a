# An update without the application. `--with DIR` adds fixes, packages, tasks, suites and more feeds.
format: 1
application: false
feeds:
  - https://osv-vulnerabilities.storage.googleapis.com/all.zip
  - https://www.cisa.gov/sites/default/files/feeds/known_exploited_vulnerabilities.json
  - https://epss.empiricalsecurity.com/epss_scores-current.csv.gz
