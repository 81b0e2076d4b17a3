import {followEvents, followStatus} from './core/live.js';
import {redraw, refresh, runStage} from './core/stage.js';
import {followTheme} from './core/theme.js';
import {drawHeader} from './parts/header.js';
import {listenToKeys} from './parts/keys.js';
import {actionView} from './views/action.js';
import {coverageView} from './views/coverage.js';
import {deviceView} from './views/device.js';
import {faultView} from './views/fault.js';
import {groupView} from './views/group.js';
import {historyView} from './views/history.js';
import {hostsView} from './views/hosts.js';
import {jobView} from './views/job.js';
import {jobsView} from './views/jobs.js';
import {linkView} from './views/link.js';
import {mapView} from './views/map.js';
import {missingView} from './views/missing.js';
import {searchView} from './views/search.js';
import {silencesView} from './views/silences.js';
import {steeringView} from './views/steering.js';
import {verdictView} from './views/verdict.js';

/** @type {Map<string, View<any>>} */
const views = new Map(Object.entries({
  '': verdictView,
  action: actionView,
  coverage: coverageView,
  device: deviceView,
  fault: faultView,
  group: groupView,
  history: historyView,
  hosts: hostsView,
  job: jobView,
  jobs: jobsView,
  link: linkView,
  map: mapView,
  search: searchView,
  silences: silencesView,
  steering: steeringView,
}));

followTheme(redraw);
drawHeader();
listenToKeys();
setInterval(drawHeader, 1000);
runStage(name => views.get(name) || missingView, drawHeader);
followStatus(redraw);
followEvents(refresh);
