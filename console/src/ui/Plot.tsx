import {
  BarController,
  BarElement,
  CategoryScale,
  Chart,
  Filler,
  Legend,
  LinearScale,
  LineController,
  LineElement,
  PointElement,
  Tooltip,
} from 'chart.js';
import type { VNode } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import { clock } from '../lib/format.ts';
import { useTheme } from './theme.ts';

Chart.register(
  BarController,
  BarElement,
  CategoryScale,
  Filler,
  Legend,
  LinearScale,
  LineController,
  LineElement,
  PointElement,
  Tooltip,
);

const COLOURS = ['#14a394', '#6c7ff2', '#e5a021', '#dd6b9a', '#8a94a3'];

interface Props {
  /** Numbers are times, for a line; names are for bars, which are stacked. */
  along: number[] | string[];
  series: Record<string, number[]>;
  format: (value: number) => string;
  summary: string;
  /** The axis reaches at least this. */
  top?: number;
}

export function Plot({ along, series, format, summary, top }: Props): VNode {
  const canvas = useRef<HTMLCanvasElement>(null);
  const chart = useRef<Chart<'line' | 'bar', number[], number | string>>(undefined);
  const [theme] = useTheme();
  const overTime = typeof along[0] === 'number';
  useEffect(() => () => chart.current?.destroy(), []);
  useEffect(() => {
    if (!canvas.current) return;
    const { color, borderColor, fontFamily } = getComputedStyle(canvas.current);
    Chart.defaults.font.family = fontFamily;
    chart.current ??= new Chart(canvas.current, { type: overTime ? 'line' : 'bar', data: { datasets: [] } });
    chart.current.data = {
      labels: along,
      datasets: Object.entries(series).map(([label, data], index) => ({
        label,
        data,
        borderColor: COLOURS[index],
        backgroundColor: COLOURS[index] + (overTime ? '33' : ''),
        ...(overTime ? { borderWidth: 2, pointRadius: 0, fill: true } : { maxBarThickness: 36 }),
      })),
    };
    const ticks = { color, maxTicksLimit: 6, maxRotation: 0, autoSkipPadding: 24 };
    chart.current.options = {
      animation: false,
      maintainAspectRatio: false,
      interaction: { mode: 'index', intersect: false },
      scales: {
        x: overTime
          ? {
              type: 'linear',
              bounds: 'data',
              grid: { display: false },
              ticks: { ...ticks, includeBounds: false, callback: (at) => clock(+at) },
            }
          : { stacked: true, grid: { display: false }, ticks: { ...ticks, maxTicksLimit: 10 } },
        y: {
          stacked: true,
          beginAtZero: true,
          suggestedMax: top,
          border: { display: false },
          grid: { color: borderColor },
          ticks: { ...ticks, autoSkip: false, callback: (value) => format(+value) },
        },
      },
      plugins: {
        legend: { display: Object.keys(series).length > 1, position: 'bottom', labels: { color, boxWidth: 12 } },
        tooltip: {
          callbacks: {
            title: ([item]) => (overTime ? clock(item?.parsed.x ?? 0) : item?.label),
            label: (item) => `${item.dataset.label}: ${format(item.parsed.y ?? 0)}`,
          },
        },
      },
    };
    chart.current.update();
  }, [along, series, theme]);
  return (
    <div class="plot">
      <canvas ref={canvas} role="img" aria-label={summary} />
    </div>
  );
}
