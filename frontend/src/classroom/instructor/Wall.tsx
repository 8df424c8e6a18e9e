import {
  Anchor,
  Chip,
  EmptyState,
  Group,
  NativeSelect,
  SegmentedControl,
  Text,
  TextInput,
} from "@mantine/core";
import { IconSearch, IconUsers } from "@tabler/icons-react";
import { useState } from "react";
import { refetch } from "../../api/queries";
import type { Wire } from "../../api/types";
import { scoreTitle } from "../../runs/names";
import { Awaited } from "../../ui/Awaited";
import { type Classroom, useWall } from "./classroom";
import { StudentDialog } from "./StudentDialog";
import { type Measure, Tile } from "./Tile";
import classes from "./wall.module.css";

const GROUPS: Record<string, (tile: Wire["WallTile"]) => boolean> = {
  All: () => true,
  Stuck: ({ stuck }) => stuck,
  "Not started": ({ run, best, attempts }) => !run && !best && !attempts,
  Passed: ({ best }) => !!best?.passed,
};

function measures(tiles: Wire["WallTile"][]): { value: Measure; label: string }[] {
  return [
    { value: "cost", label: "Cost" },
    { value: "accuracy", label: scoreTitle(tiles.flatMap(({ run }) => run ?? [])) || "Accuracy" },
  ];
}

/** Everyone's work on an assignment, by name, so that nobody's tile moves while it is being read. */
export function Wall({ classroom }: { classroom: Classroom }) {
  const [wanted, setWanted] = useState<string>();
  const open = classroom.assignments.filter(({ status, lesson }) => status === "open" && !lesson);
  const assignment =
    wanted === "" ? null : (open.find(({ id }) => id === wanted) ?? classroom.assignment);
  const { data: wall, error } = useWall(assignment?.id ?? "");
  const [chosen, setChosen] = useState("All");
  const [search, setSearch] = useState("");
  const [measure, setMeasure] = useState<Measure>("cost");
  const [managed, setManaged] = useState<string>();
  const tiles = wall?.students ?? [];
  const groups = Object.entries(GROUPS)
    .filter(([name]) => name !== "Passed" || assignment?.goals.length)
    .map(([name, holds]) => ({ name, members: tiles.filter(holds) }));
  const group = groups.find(({ name }) => name === chosen) ?? { name: "All", members: tiles };
  const sought = search.trim().toLowerCase();
  const shown = group.members.filter(({ name }) => name.toLowerCase().includes(sought));
  const student = [...classroom.students, ...classroom.removed].find(({ id }) => id === managed);

  function manage(id: string) {
    setManaged(id);
    void refetch("classroom"); // they may have joined a moment ago
  }

  return (
    <>
      {(tiles.length > 0 || classroom.students.length > 0) && (
        <div className={classes.tools}>
          <Group gap={6} role="radiogroup" aria-label="Show" mr="auto">
            <Chip.Group value={group.name} onChange={(name: string) => setChosen(name)}>
              {groups.map(({ name, members }) => (
                <Chip key={name} name="group" value={name} size="xs" radius="md" icon={null}>
                  {name}
                  <b data-alarm={(name === "Stuck" && members.length > 0) || undefined}>
                    {" "}
                    {members.length}
                  </b>
                </Chip>
              ))}
            </Chip.Group>
          </Group>
          {open.length > 0 && (
            <NativeSelect
              size="xs"
              maw={220}
              aria-label="Work on"
              value={assignment?.id ?? ""}
              onChange={({ target }) => setWanted(target.value)}
              data={[
                ...open.map(({ id, title }) => ({ value: id, label: title })),
                { value: "", label: "Any run" },
              ]}
            />
          )}
          <TextInput
            type="search"
            flex={{ base: "1 1 140px", sm: "0 0 200px" }}
            size="xs"
            aria-label="Find a student"
            placeholder="Find a student"
            leftSection={<IconSearch size={14} aria-hidden />}
            value={search}
            onChange={({ target }) => setSearch(target.value)}
          />
          <SegmentedControl
            size="xs"
            aria-label="Training curve"
            data={measures(tiles)}
            value={measure}
            onChange={setMeasure}
          />
        </div>
      )}
      {!wall && <Awaited error={error?.message} height={200} />}
      {wall && !shown.length && (
        <EmptyState
          py={64}
          icon={<IconUsers />}
          variant="light"
          title={tiles.length ? "Nobody here" : "Nobody has joined yet"}
          description={
            !tiles.length && "Project the code. Each student’s curve appears here, live."
          }
        />
      )}
      {shown.length > 0 && (
        <ul className={classes.wall}>
          {shown.map((tile) => (
            <Tile key={tile.id} tile={tile} measure={measure} onManage={manage} />
          ))}
        </ul>
      )}
      {classroom.removed.length > 0 && (
        <Group gap="4px 12px" px={14} pb={12}>
          <Text size="xs" c="dimmed">
            Removed:
          </Text>
          {classroom.removed.map(({ id, name }) => (
            <Anchor key={id} component="button" size="xs" onClick={() => manage(id)}>
              {name}
            </Anchor>
          ))}
        </Group>
      )}
      {student && (
        <StudentDialog
          student={student}
          standing={tiles.find(({ id }) => id === managed)}
          limits={classroom.limits}
          onClose={() => setManaged(undefined)}
        />
      )}
    </>
  );
}
