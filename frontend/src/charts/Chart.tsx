import type { Config, Data, Layout, PlotlyHTMLElement } from "plotly.js";
import { useEffect, useEffectEvent, useRef } from "react";
import { css, INK, type Scheme, useScheme } from "../theme/colours";
import { FONT } from "../theme/theme";
import classes from "./charts.module.css";
import type { Range } from "./curves";
import { cancelRedraw, requestRedraw, restAgain, skipRest } from "./redraws";

export interface Frame {
  width: number;
  height: number;
  scheme: Scheme;
}

export interface Figure {
  data: Data[];
  layout: Partial<Layout>;
  /** The chart in words, for those who can't see it. */
  summary: string;
  /** Shown over a chart that has nothing to draw. */
  empty?: string;
  /** It is waiting for its first point, which is then drawn at once. */
  eager?: boolean;
}

interface Props {
  /** Called when it is this chart's turn to be drawn. */
  figure: (frame: Frame) => Figure;
  /** For a figure that changes between renders: calls back then, until its result is called. */
  watch?: (changed: () => void) => () => void;
  onZoom?: (range: Range | null) => void;
}

const CONFIG: Partial<Config> = { displayModeBar: false, doubleClick: false, showTips: false };

function styled({ xaxis, yaxis, margin, ...own }: Partial<Layout>, frame: Frame): Partial<Layout> {
  const ink = INK[frame.scheme];
  const font = { family: FONT, size: 11, color: css(ink.text) };
  const axis = {
    gridcolor: css(ink.grid),
    zeroline: false,
    separatethousands: true,
    ticklabelstandoff: 4,
    tickfont: { size: 10 },
  };
  return {
    width: frame.width,
    height: frame.height,
    margin: { l: 58, r: 18, t: 8, b: 38, ...margin },
    font,
    paper_bgcolor: "rgba(0, 0, 0, 0)",
    plot_bgcolor: "rgba(0, 0, 0, 0)",
    showlegend: false,
    hoverlabel: { font, bgcolor: css(ink.panel), bordercolor: css(ink.grid) },
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom", // a finger must scroll
    xaxis: { ...axis, ...xaxis, title: {} },
    yaxis: { ...axis, fixedrange: true, ...yaxis, title: {} },
    ...own,
  };
}

/** A Plotly chart that fills its parent, and is redrawn in turn with the others. */
export function Chart({ figure, watch, onZoom }: Props) {
  const ref = useRef<HTMLDivElement>(null);
  const scheme = useScheme();
  const redraw = useRef(() => {});
  const latestFigure = useEffectEvent(figure);
  const latestScheme = useEffectEvent(() => scheme);
  const zoomed = useEffectEvent((range: Range | null) => onZoom?.(range));

  useEffect(() => {
    const box = ref.current as HTMLDivElement;
    const [xTitle, yTitle, plot] = [...box.children] as [Element, Element, PlotlyHTMLElement];
    const life = new AbortController();
    const size = { width: 0, height: 0 };
    let plotly: typeof import("plotly.js") | undefined;
    let inView = false;
    let held = false; // a redraw would break off the drag that selects a zoom

    function draw() {
      if (!plotly || !inView || held || !size.width) return;
      const frame = { ...size, scheme: latestScheme() };
      const { data, layout, summary, empty = "", eager } = latestFigure(frame);
      const first = !("on" in plot);
      box.ariaLabel = summary;
      box.dataset.empty = empty;
      // To place titles, Plotly measures every tick label, which is a third of a redraw's time.
      xTitle.textContent = layout.xaxis?.title?.text ?? "";
      yTitle.textContent = layout.yaxis?.title?.text ?? "";
      void plotly.react(plot, data, styled(layout, frame), CONFIG);
      if (first) listen();
      if (eager) skipRest(draw);
    }

    function listen() {
      plot.on("plotly_doubleclick", () => zoomed(null));
      plot.on("plotly_relayout", ({ "xaxis.range[0]": from, "xaxis.range[1]": to }) => {
        if (from !== undefined && to !== undefined) zoomed([from, to]);
      });
    }

    const request = (redraw.current = () => requestRedraw(draw));
    const sizes = new ResizeObserver(() => {
      Object.assign(size, { width: box.clientWidth, height: box.clientHeight });
      request();
    });
    const views = new IntersectionObserver((entries) => {
      inView = !!entries.at(-1)?.isIntersecting;
      request();
    });
    sizes.observe(box);
    views.observe(box);
    box.addEventListener("pointerdown", () => (held = true), life);
    for (const release of ["pointerup", "pointercancel"]) {
      addEventListener(release, () => ((held = false), request()), life);
    }
    for (const press of ["pointerdown", "pointerup"]) {
      addEventListener(press, () => restAgain(draw, performance.now()), life);
    }
    void import("plotly.js-basic-dist-min").then((module) => {
      if (life.signal.aborted) return;
      plotly = module.default;
      request();
    });
    return () => {
      life.abort();
      sizes.disconnect();
      views.disconnect();
      cancelRedraw(draw);
      plotly?.purge(plot);
    };
  }, []);

  useEffect(() => watch?.(() => redraw.current()), [watch]);
  useEffect(() => redraw.current());

  return (
    <div ref={ref} className={classes.chart} role="img" aria-label="Chart">
      <span className={classes.xTitle} />
      <span className={classes.yTitle} />
      <div />
    </div>
  );
}
