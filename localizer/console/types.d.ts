// The parts of the API's answers that the console reads, and the console's own shared shapes.

interface VNode { tag: string; props: Props; children: Child[] }
type Child = VNode | string | number | boolean | null | undefined | Child[];
type Props = Record<string, any>;
type Query = Record<string, string | number | null | undefined>;

/** `load` runs on arrival and at every refresh; `draw` may run at any time. */
interface View<Data> {
  section: string;
  load(params: URLSearchParams): Promise<Data>;
  title(data: Data): string;
  draw(data: Data, params: URLSearchParams): Child;
}

type State = 'healthy' | 'unknown' | 'suspect' | 'faulty';
type Tally = Record<State, number>;
interface Covered { total: number; covered: number }
interface Paged { total: number; offset: number }

interface Service {
  name: string; up: boolean; plane?: number; server?: string; age_s?: number | null; port?: string;
  counters?: Record<string, number> | null;
}
interface Status {
  time: string;
  links: Covered;
  nics: Covered & { unseen: { cause: string; count: number; reason: string; cure: string; nics: string[] }[] };
  probes: { sent: number; answered: number; lost: number };
  faults: { open: number };
  services: Service[];
  servers: { name: string; plane: number; state: string; links: number }[];
  mirrors: { total: number; live: number; silent: number; streams: { switch: string; state: string }[] };
  notifiers: { name: string; counters: { failing: number } }[];
  history?: { ok: boolean; problem: string | null };
}

type Component =
  { type: 'link'; from: string; to: string; both_directions?: boolean } |
  { type: 'switch' | 'nic' | 'host'; name: string };
interface Cost { gpu_hours: number | null; basis: string }
interface SilentPair { src: string; dst: string; last_heard: string }
interface Impact {
  name: string; relation: string; ranks: number[]; groups?: string[]; nics?: string[]; nic_count?: number;
  gpus?: number; cost?: Cost; first_silent_pair?: SilentPair;
}
interface Hop { from: string; to: string; links: number; leg: string; fate: string }
interface Path {
  sent_at: string; pattern: string; target: string | null; sport: number; dscp: number; bytes: number;
  round_trip_us: number | null; hops: Hop[];
}
interface Fault {
  id: number; state: 'open' | 'closed'; kind: string; summary: string; next_step: string;
  suspects: Component[]; unseen?: Component[]; unseen_count?: number; warning?: boolean;
  extent?: { switches: number; hosts: number; cut_off: number };
  confidence: number; loss: number; first_seen: string; located_at: string; closed_at: string | null;
  closed_reason: string | null; merged_into?: number; jobs: Impact[]; cost?: Cost; evidence: string[];
  example: Path | null;
  acknowledged?: { by: string; note: string; at: string } | null;
  silenced?: { id: number; reason: string; until: string } | null;
}
interface Faults extends Paged { faults: Fault[]; total_exact?: boolean }
interface Silence {
  id: number; device: string | null; port: string | null; reason: string; by: string; from: string; until: string;
}
interface Spell { state: string; from: string; until: string | null; fault: number | null }

interface Link {
  from: string; to: string; state: State; exact: boolean; probes_per_s: number | null;
  detectable_loss: number | null; age_s: number | null; fault: number | null; warning?: string;
}
interface Cable {
  state: State; heading: 'up' | 'down' | 'across'; out: Link; in: Link;
  nic: { name: string; address: string | null; rail: number; sight: string } | null;
}
interface Device {
  name: string; type: 'switch' | 'host'; role: string; address: string | null;
  group: { id: number; name: string } | null; mirror: string | null;
}
interface DeviceMap extends Paged { device: Device; cables: Cable[] }
interface CableMap { cable: Cable; near: Device; far: Device; sibling: Cable | null }
interface Group {
  id: number; name: string; kind: 'pod' | 'core'; switches: number; first: string; last: string;
  state: State; links: Tally; nics: Tally;
}
interface Wiring {
  switches: { name: string; tier: number; group: number; state: State; nics: Tally }[];
  bundles: { a: number; b: number; cables: number; state: State; port: string }[];
}
interface Overview extends Paged { groups: Group[]; wiring: Wiring | null }
interface SwitchSummary { name: string; state: State; links: Tally; nics: Tally }
interface Matrix {
  id: number; name: string; kind: 'pod' | 'core';
  rows: (SwitchSummary & { cells: string })[]; rows_total: number;
  columns: (SwitchSummary | { name: string; group: number })[]; columns_total: number;
}
interface Rails extends Paged {
  hosts: { name: string; cells: string }[]; rails: Tally[];
  blocks: { first: string; last: string; offset: number; cells: string }[];
}
interface SearchResult { type: 'job' | 'switch' | 'host' | 'port' | 'fault'; name: string; detail: string }
interface SearchResults { results: SearchResult[]; total: number }

interface PortCounters {
  port: string; state: string; age_s: number | null; stale: boolean; rising: string[];
  counters: Record<string, { per_s: number | null; total: number }>;
  gauges: Record<string, { value: number | null }>;
  drops: { text: string; total: number }[];
}

interface Job {
  name: string; state: string; origin: string; version: number; valid_from: string | null;
  valid_until: string | null; hosts?: number; ranks?: number; nics?: number; tenant?: string;
  scheduler_id?: string; parallel?: Record<string, number> | null; problem?: string;
}
interface Step { number: number; kind: string; ended_at: string; step_ms: number; exposed_ms: number | null }
interface Steps {
  state: string; since: string | null; baseline_ms: number | null; recent_ms: number | null; steps: Step[];
  findings: { text: string }[]; stragglers: { rank: number | null; nic: string; steps: number; late_ms: number }[];
}
interface Explanation {
  verdict: 'fabric' | 'host' | 'no-sign' | 'unknown'; summary: string; next_step: string; where: Component[];
  at: string; evidence: string[]; coverage: { links: Covered; nics: Covered };
  faults: { id: number; relation: string }[];
}

interface Steering {
  stage: 'observe' | 'recommend' | 'apply'; holding: boolean; hold_down_until: string | null;
  switch: { stopped: boolean; by: string | null; reason: string | null; at: string | null };
  applier: { present: boolean; name: string | null };
  stuck: boolean; journal_ok: boolean; waiting: number; active: number; max_actions: number;
  false_interventions: number;
}
interface Party { name: string | null; step_s: number | null; step_gain: number }
interface Action {
  id: number | null; kind: string; state: string; summary: string; subject: string | null;
  target: Component | null; fault: number | null; withheld: { guard: string; why: string } | null;
  predicted_gain: number; measured_gain: number | null; jobs: Party[];
  capacity: { share: number; remaining: number; total: number };
  outcome: string | null; ending: string | null; message: string | null; hook: { running: string | null };
  quarantined: boolean; stuck: boolean; false_intervention: boolean;
  proposed_at: string | null; applied_at: string | null; ended_at: string | null;
  flows_total: number; routes_total?: number;
  flows?: {
    src: string; dst: string; key: number[]; sport: number | null; new_sport: number | null; path: string[];
    bytes_per_s: number;
  }[];
  routes?: { switch: string; to: string; next_hops: { port: string; weight: number }[] }[];
}
interface Advice { steering: Steering; advice: Action[] }
interface Journal extends Paged { steering: Steering; actions: Action[] }
interface Question { title: string; text: string; verb: string; withReason?: boolean }

interface Profile {
  remaining: number; usable: boolean; flows: number; flows_load: number; age_s: number | null;
  load: number | null; queue_bytes: number | null; ecn_share: number | null; paused_share: number | null;
  drop_share: number | null;
}
interface ProfiledLink { from: string; to: string; jobs: string[]; profile: Profile }
interface LinkWindow { from: string; until: string; flows: number }
interface LinkOutlook extends ProfiledLink { windows: LinkWindow[] }
interface Congestion {
  flows: { total: number; with_path: number };
  collisions: (ProfiledLink & { slowdown: number; next_at: string | null })[];
  collisions_total: number; links_taking_turns: number; uneven_total: number;
  uneven: {
    switch: string; polarized: boolean; uplinks: number; unused: number; flows: number; fullest: string;
    most_load: number; mean_load: number; loads_from: string;
  }[];
}

/** As much of Chart.js as the timeline uses. */
interface Plot {
  canvas: HTMLCanvasElement; ctx: CanvasRenderingContext2D; data: { datasets: object[] }; options: object;
  chartArea: { left: number; right: number; top: number; bottom: number };
  scales: Record<string, { getPixelForValue(value: number): number }>;
  update(mode: string): void; destroy(): void;
}
interface Window { Chart?: new (canvas: HTMLCanvasElement, config: object) => Plot }
