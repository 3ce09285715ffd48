// Waveforms: unpack them as reports/packing.py packed them, look values up, and thin them to draw.

const NOT_A_NUMBER = 2 ** 28;

function fromBase64(text) {
  const characters = atob(text);
  const bytes = new Uint8Array(characters.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = characters.charCodeAt(index);
  return bytes;
}

async function inflate(bytes) {
  const source = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(source).arrayBuffer());
}

async function inflateText(script) {
  return new TextDecoder().decode(await inflate(fromBase64(script.textContent)));
}

/** One signal of one run. It has no `values` until it is loaded. */
class Waveform {
  constructor(time, bytes, digits, exponent) {
    Object.assign(this, { time, bytes, digits, exponent });
  }

  load() {
    this.loading ??= inflate(this.bytes).then((planes) => this.unpack(planes));
    return this.loading;
  }

  unpack(planes) {
    const rows = this.time.length, least = 10 ** (this.digits - 1);
    this.values = new Float64Array(rows);
    let slope = 0, number = 0;
    for (let row = 0; row < rows; row++) {
      let folded = 0;
      for (let plane = 0; plane < 4; plane++) folded |= planes[plane * rows + row] << (8 * plane);
      slope += (folded >>> 1) ^ -(folded & 1);
      number += slope;
      const size = Math.abs(number);
      const dropped = Math.max(Math.floor((size - least) / (9 * least)), 0);
      const value = (size - dropped * 9 * least) * 10 ** (dropped + this.exponent);
      this.values[row] = number === NOT_A_NUMBER ? NaN : Math.sign(number) * value;
    }
  }

  /** The place of the last digit that is known of a value. */
  step(value) {
    const decade = Math.floor(Math.log10(Math.abs(value)) + 1e-9);
    return 10 ** Math.max(decade - (this.digits - 1), this.exponent);
  }

  /** The value at any time, on the straight line between two samples. It is NaN beyond the run. */
  at(when) {
    const { time, values } = this;
    const row = rowBefore(time, when);
    if (time[row] === when) return values[row];
    if (when < time[0] || row === time.length - 1) return NaN;
    const share = (when - time[row]) / (time[row + 1] - time[row]);
    return values[row] + share * (values[row + 1] - values[row]);
  }
}

/** The last row that is no later than `when`, or else the first. */
function rowBefore(time, when) {
  let low = 0, high = time.length - 1;
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (time[middle] <= when) low = middle;
    else high = middle - 1;
  }
  return low;
}

function nearestRow(time, when) {
  const row = rowBefore(time, when);
  return time[row + 1] - when < when - time[row] ? row + 1 : row;
}

/**
 * Choose which of the rows from `first` to `last` to draw. `columns` has the column of the screen
 * that each row falls in. Each column keeps its first and last rows, and its lowest and highest.
 */
function thinned(values, columns, first, last) {
  const kept = [];
  for (let start = first, end = first; start <= last; start = ++end) {
    let lowest = start, highest = start;
    while (end < last && columns[end + 1] === columns[start]) {
      end++;
      if (values[end] < values[lowest]) lowest = end;
      if (values[end] > values[highest]) highest = end;
    }
    for (const row of [start, Math.min(lowest, highest), Math.max(lowest, highest), end]) {
      if (row !== kept.at(-1)) kept.push(row);
    }
  }
  return kept;
}
