import { useCatalogue } from "../api/catalogue";

const [WIDTH, HEIGHT, MARGIN] = [290, 140, 14];

/** An activation and its derivative, as the engine computes them. */
export function ActivationCurve({ name }: { name: string }) {
  const curve = useCatalogue(({ activations }) => activations.find((one) => one.name === name));
  if (!curve) return null;
  const { z, value, derivative } = curve;
  const reach = Math.max(...z);
  const top = Math.min(3, Math.max(1, ...value)); // beyond this, a derivative of 1 looks flat
  const bottom = Math.max(-2, Math.min(-0.2, ...value));
  const x = (at: number) => WIDTH / 2 + (at / reach) * (WIDTH / 2 - MARGIN);
  const y = (at: number) => MARGIN + ((top - at) / (top - bottom)) * (HEIGHT - 2 * MARGIN);
  const line = (values: number[]) => values.map((at, i) => `${x(z[i] ?? 0)},${y(at)}`).join(" ");
  return (
    <svg viewBox={`0 0 ${WIDTH} ${HEIGHT}`} role="img" aria-label={`${name} and its derivative`}>
      <path d={`M0 ${y(0)}H${WIDTH}M${x(0)} 0V${HEIGHT}`} stroke="var(--wire)" />
      <path d={`M0 ${y(1)}H${WIDTH}`} stroke="var(--line)" />
      <g fill="none" strokeWidth={2} strokeLinejoin="round">
        <polyline points={line(derivative)} stroke="var(--validation)" strokeDasharray="4 3" />
        <polyline points={line(value)} stroke="var(--accent)" />
      </g>
      <g fontSize={11} fill="var(--mantine-color-dimmed)" textAnchor="middle">
        <text x={x(0) - 7} y={y(1) - 3}>
          1
        </text>
        <text x={x(-reach)} y={y(0) + 12}>
          −{reach}
        </text>
        <text x={x(reach) - 6} y={y(0) + 12}>
          z = {reach}
        </text>
        <text x={0} y={32} textAnchor="start">
          <tspan fill="var(--accent)">━</tspan> g(z)
        </text>
        <text x={0} y={47} textAnchor="start">
          <tspan fill="var(--validation)">╍</tspan> g′(z)
        </text>
      </g>
    </svg>
  );
}
