// The plugin's clock. It stands still until the host moves it.

import { now as wallTime } from "../host.mjs";

/** Code that reads a stopped clock this often, or for this long, is waiting for it to move. */
const MAX_READS = 1000;
const MAX_STANDING_MS = 1000;

let time = 0;
let started = 0;
let reads = 0;
let setAt = 0;
let readAt = 0;

/** Returns the virtual time in milliseconds since 1970. */
export const currentTime = () => Math.floor(time);

export const startTime = () => started;

/** @param {number} target */
export function setTime(target) {
  time = Math.max(time, target);
  reads = 0;
  setAt = readAt = wallTime();
}

/** Returns the time that the plugin sees. During a busy wait, the clock runs at real speed. */
function read() {
  const wall = wallTime();
  if (++reads > MAX_READS || readAt - setAt > MAX_STANDING_MS) time += wall - readAt;
  readAt = wall;
  return time;
}

function replaceDate() {
  const RealDate = Date;
  RealDate.now = () => Math.floor(read());
  globalThis.Date = RealDate.prototype.constructor = new Proxy(RealDate, {
    apply: () => String(new RealDate(read())),
    construct: (_, args, target) =>
      Reflect.construct(
        RealDate,
        args.length > 0 ? args : [read()],
        target === Date ? RealDate : target,
      ),
  });
}

/** A formatter that is given no date formats the present. */
function replaceFormatters() {
  const { prototype } = Intl.DateTimeFormat;
  const { formatToParts } = prototype;
  const boundFormat = /** @type {Function} */ (Object.getOwnPropertyDescriptor(prototype, "format")?.get);
  Object.defineProperty(prototype, "format", {
    get() {
      const format = boundFormat.call(this);
      return (date = read()) => format(date);
    },
  });
  prototype.formatToParts = function (date = read()) {
    return formatToParts.call(this, date);
  };
}

function replaceTemporal() {
  const { Now, Instant } = Reflect.get(globalThis, "Temporal") ?? {};
  if (!Now) return;
  const instant = () => Instant.fromEpochMilliseconds(Math.floor(read()));
  const zoned = (zone = (Now.timeZoneId ?? Now.timeZone)()) => instant().toZonedDateTimeISO(zone);
  Object.assign(Now, {
    instant,
    zonedDateTimeISO: zoned,
    plainDateTimeISO: (/** @type {unknown} */ zone) => zoned(zone).toPlainDateTime(),
    plainDateISO: (/** @type {unknown} */ zone) => zoned(zone).toPlainDate(),
    plainTimeISO: (/** @type {unknown} */ zone) => zoned(zone).toPlainTime(),
  });
}

function replaceSteadyClocks() {
  const elapsed = () => read() - started;
  /** @param {[number, number]} [since] */
  const hrtime = ([seconds, nanoseconds] = [0, 0]) => {
    const total = Math.round(elapsed() * 1e6) - seconds * 1e9 - nanoseconds;
    return [Math.floor(total / 1e9), total % 1e9];
  };
  const bigint = () => BigInt(Math.round(elapsed() * 1e6));
  process.hrtime = /** @type {any} */ (Object.assign(hrtime, { bigint }));
  process.uptime = () => elapsed() / 1000;
  Object.defineProperties(performance, {
    now: { value: elapsed, writable: true, configurable: true },
    timeOrigin: { value: started, configurable: true },
  });
}

/** @param {number} start */
export function installClock(start) {
  started = start;
  setTime(start);
  replaceDate();
  replaceFormatters();
  replaceTemporal();
  replaceSteadyClocks();
}
