/** A lesson's data, which a student sees before predicting. */
import { Table } from "@mantine/core";
import { api } from "../api/client";
import { useApi } from "../api/queries";
import type { Wire } from "../api/types";
import { classColour, css } from "../theme/colours";
import { Awaited } from "../ui/Awaited";
import { around } from "../views/Curve";
import { Picture } from "../views/Picture";
import { type Line, LineKey, Lines } from "../views/Plot";
import classes from "./lessons.module.css";

export function DataPictures({ lesson }: { lesson: string }) {
  const { data: pictures, error } = useApi(["lesson data", lesson], () =>
    api.GET("/api/lessons/{id}/data", { params: { path: { id: lesson } } }),
  );
  return (
    <div className={classes.data} role="group" aria-label="The data">
      {pictures?.map(({ caption, content }, index) => (
        <figure key={index}>
          {"groups" in content && <Dots {...content} />}
          {"pictures" in content && <Images {...content} />}
          {"rows" in content && <Rows {...content} />}
          <figcaption className={classes.aside}>{caption}</figcaption>
        </figure>
      )) ?? <Awaited error={error?.message} height={240} />}
    </div>
  );
}

function Dots({ across, up, groups }: Wire["DotPlot"]) {
  const lines = groups.map(({ name, x, y }, index): Line => {
    const points = x.map((one, i): [number, number] => [one, y[i] ?? 0]);
    return { name, points, colour: css(classColour(index)), dots: true, width: 4 };
  });
  const range = (axis: "x" | "y") =>
    around(
      groups.flatMap((group) => group[axis]),
      0.05,
    );
  const label = `A plot of the data, with ${across} across and ${up} up`;
  return (
    <>
      <div className={classes.dots}>
        <Lines
          lines={lines}
          across={range("x")}
          up={range("y")}
          names={[across, up]}
          label={label}
        />
      </div>
      {lines.length > 1 && (
        <div className={classes.aside}>
          <LineKey lines={lines} />
        </div>
      )}
    </>
  );
}

const Images = ({ pictures, labels }: Wire["ImageSheet"]) => (
  <div className={classes.images}>
    {labels.map((label, index) => (
      <div key={index}>
        <Picture of={pictures} index={index} />
        {label}
      </div>
    ))}
  </div>
);

const Rows = ({ columns, rows }: Wire["ExampleTable"]) => (
  <Table
    data={{ head: columns, body: rows }}
    className={classes.rows}
    horizontalSpacing={4}
    verticalSpacing={4}
  />
);
