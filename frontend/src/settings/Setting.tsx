import { Text } from "@mantine/core";
import { IconLock } from "@tabler/icons-react";
import { type ReactNode, useId } from "react";
import { useSchemaRevision } from "../api/catalogue";
import { useProblemAt } from "../draft/check";
import { useLockAt } from "../draft/locks";
import { currentSpec, editAt, useDraft } from "../draft/store";
import { Control, type ControlProps } from "./Control";
import { Explanation, Help } from "./Help";
import { getAt, type Path } from "./paths";
import { allows, choices, describe, fieldAt, groupAt, type Schema } from "./schema";
import classes from "./settings.module.css";

interface SettingProps {
  path: Path;
  /** With the label above the input, for a toolbar. */
  stacked?: boolean;
  /** Shown while the setting is left empty. */
  fallback?: unknown;
  /** After the label: a figure that follows from the setting. */
  note?: ReactNode;
  control?: (props: ControlProps) => ReactNode;
}

/** One setting of the draft: label, help and input, all from the schema. */
export function Setting({ path, stacked, fallback, note, control: Input = Control }: SettingProps) {
  const id = useId();
  useSchemaRevision();
  const value = useDraft(({ spec }) => getAt(spec, path)) ?? fallback ?? null;
  const invalid = !!useProblemAt(path);
  const schema = fieldAt(currentSpec(), path);
  const chosen = choices(schema).get(String(schema.oneOf ? getAt(value, ["type"]) : value));
  const lock = useLockAt(schema.oneOf ? [...path, "type"] : path);
  const wide = allows(schema, "array");
  return (
    <div className={stacked || wide ? classes.stacked : classes.row}>
      <div className={classes.label}>
        <label htmlFor={id}>{schema.title}</label>
        <Help topic={`${schema.title}${lock ? ", locked" : ""}`} icon={lock ? IconLock : undefined}>
          {lock && (
            <Text size="xs" fw={600}>
              {lock}
            </Text>
          )}
          <Explanation about={describe(schema)} />
          {chosen && <Explanation about={chosen} named />}
        </Help>
        {note}
      </div>
      <fieldset role="none" className={classes.control} disabled={!!lock}>
        <Input {...{ id, schema, value, invalid }} onChange={(next) => editAt(path, next)} />
      </fieldset>
    </div>
  );
}

interface FieldsProps {
  path: Path;
  where?: (name: string, schema: Schema) => boolean;
  fallbacks?: object;
}

/** The form for a group of settings. A union's choice is followed by that member's fields. */
export function Fields({ path, where = () => true, fallbacks }: FieldsProps) {
  useDraft(({ spec }) => getAt(spec, [...path, "type"])); // another type has other fields
  useSchemaRevision();
  const spec = currentSpec();
  const rank = ([, schema]: [string, Schema]) => Number(!!schema["x-advanced"]);
  const fields = Object.entries(groupAt(spec, path).properties ?? {});
  return fields
    .sort((a, b) => rank(a) - rank(b))
    .map(([name]) => {
      const inner = [...path, name];
      const schema = fieldAt(spec, inner);
      // Lists of layers are the builder's to edit.
      if (name === "type" || schema.type === "array" || !where(name, schema)) return null;
      return (
        <div key={name} className={classes.fields}>
          {!schema.properties && <Setting path={inner} fallback={getAt(fallbacks, [name])} />}
          {(schema.oneOf ?? schema.properties) && <Fields path={inner} />}
        </div>
      );
    });
}

export function Section({ title, children }: { title?: string; children: ReactNode }) {
  return (
    <div className={classes.section} role={title && "group"} aria-label={title}>
      {title && <div className={classes.heading}>{title}</div>}
      {children}
    </div>
  );
}
