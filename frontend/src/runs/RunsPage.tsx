import {
  Button,
  CloseButton,
  EmptyState,
  Group,
  Table,
  type TableThProps,
  Text,
  TextInput,
  UnstyledButton,
} from "@mantine/core";
import { useDebouncedValue } from "@mantine/hooks";
import {
  IconArrowDown,
  IconArrowUp,
  IconChartLine,
  IconSearch,
  IconStar,
  IconStarFilled,
} from "@tabler/icons-react";
import { keepPreviousData } from "@tanstack/react-query";
import { useState } from "react";
import { api, useConnection } from "../api/client";
import { useApi } from "../api/queries";
import type { Run } from "../api/types";
import { Awaited } from "../ui/Awaited";
import { plural } from "../ui/format";
import { Panel } from "../ui/Panel";
import { select, useListParams } from "./listAddress";
import { scoreTitle } from "./names";
import { NoteDialog } from "./Note";
import { OpenModel } from "./OpenModel";
import { Pages, usePage } from "./Pages";
import { RunRow, Tick } from "./RunRow";
import classes from "./runs.module.css";
import { Ticked } from "./Ticked";

const PAGE_SIZE = 25;
const REFRESH_MS = 2000;
const TYPING_MS = 200;
const SORT_KEYS = ["created", "name", "steps", "cost", "score"] as const;

type Order = "ascending" | "descending";

function useSelection() {
  const params = useListParams();
  const order: Order = params.get("order") === "ascending" ? "ascending" : "descending";
  return {
    search: params.get("search") ?? "",
    starred: params.has("starred"),
    sort: SORT_KEYS.find((key) => key === params.get("sort")) ?? "created",
    order,
  };
}

/** Every run, from this page or from a script. */
export function RunsPage() {
  const [page, selection] = [usePage(), useSelection()];
  const [search] = useDebouncedValue(selection.search, TYPING_MS);
  const [ticked, setTicked] = useState<string[]>([]);
  const [noting, setNoting] = useState<Run>(); // it stays open, should the run leave this page
  const offline = useConnection() === "offline";

  const query = { ...selection, search, limit: PAGE_SIZE, offset: (page - 1) * PAGE_SIZE };
  const {
    data: list,
    error,
    isPlaceholderData: stale,
  } = useApi(["runs", query], (signal) => api.GET("/api/runs", { params: { query }, signal }), {
    refetchInterval: REFRESH_MS,
    placeholderData: keepPreviousData,
  });

  const runs = list?.runs ?? [];
  const narrowed = !!(search || selection.search) || selection.starred;
  const none = list?.total === 0 && !narrowed && !stale;
  const tick = (ids: string[]) => (on: boolean) =>
    setTicked((before) => [...before.filter((id) => !ids.includes(id)), ...(on ? ids : [])]);
  const tickedHere = runs.filter(({ id }) => ticked.includes(id)).length;
  const counted = !!list?.total && plural(list.total, "run");

  return (
    <div className={classes.page}>
      <Panel
        title="Runs"
        help="runs"
        note={offline ? "Reconnecting: the server doesn’t answer." : counted}
        actions={<OpenModel />}
      >
        {none ? (
          <NoRuns />
        ) : (
          <Group gap="xs" px={14} pb={6}>
            <Filters />
            <Group gap="xs" ml="auto" mih={30}>
              {ticked.length ? (
                <Ticked
                  ids={ticked}
                  unseen={ticked.length - tickedHere}
                  onDeleted={() => setTicked([])}
                />
              ) : (
                <Text size="xs" c="dimmed">
                  Tick runs to compare or delete them.
                </Text>
              )}
            </Group>
          </Group>
        )}
        {!list && <Awaited error={error?.message} height={120} />}
        {list?.total === 0 && !none && (
          <Text role="status" ta="center" py={60} c="dimmed">
            {search ? "No run matches your search." : "No run has a star yet."}
          </Text>
        )}
        {!!runs.length && (
          <Table horizontalSpacing={14} verticalSpacing={8} className={classes.table}>
            <Table.Thead>
              <Table.Tr>
                <Heading by="name" title="Run" first="ascending">
                  <Tick
                    label="Select all on this page"
                    ticked={tickedHere === runs.length}
                    onTick={tick(runs.map(({ id }) => id))}
                  />
                </Heading>
                <Table.Th w={104} visibleFrom="sm">
                  Status
                </Table.Th>
                <Heading by="steps" title="Steps" w={90} ta="right" visibleFrom="sm" />
                <Heading
                  by="cost"
                  title="Validation cost"
                  first="ascending"
                  w={140}
                  ta="right"
                  visibleFrom="sm"
                />
                <Heading by="score" title={scoreTitle(runs)} w={{ base: 92, sm: 130 }} ta="right" />
                <Heading by="created" title="Started" w={150} ta="right" visibleFrom="md" />
                <Table.Th w={{ base: 74, sm: 148 }} ta={{ base: "center", sm: "right" }}>
                  Edit
                </Table.Th>
              </Table.Tr>
            </Table.Thead>
            <Table.Tbody>
              {runs.map((run) => (
                <RunRow
                  key={run.id}
                  run={run}
                  ticked={ticked.includes(run.id)}
                  onTick={tick([run.id])}
                  onNote={() => setNoting(run)}
                />
              ))}
            </Table.Tbody>
          </Table>
        )}
        {list && !stale && <Pages total={list.total} size={PAGE_SIZE} />}
      </Panel>
      {noting && (
        <NoteDialog
          run={runs.find(({ id }) => id === noting.id) ?? noting}
          onClose={() => setNoting(undefined)}
        />
      )}
    </div>
  );
}

function Filters() {
  const { search, starred } = useSelection();
  const Star = starred ? IconStarFilled : IconStar;
  const clear = (
    <CloseButton size="sm" aria-label="Clear the search" onClick={() => select({ search: "" })} />
  );
  return (
    <>
      <TextInput
        size="xs"
        className={classes.search}
        aria-label="Search the runs"
        placeholder="Search names, notes and nets"
        maxLength={200}
        leftSection={<IconSearch size={14} aria-hidden />}
        rightSection={search && clear}
        value={search}
        onChange={({ target }) => select({ search: target.value })}
      />
      <Button
        size="xs"
        variant={starred ? "light" : "default"}
        aria-pressed={starred}
        leftSection={<Star size={14} aria-hidden />}
        onClick={() => select({ starred: starred ? "" : "true" })}
      >
        Starred
      </Button>
    </>
  );
}

interface HeadingProps extends TableThProps {
  by: (typeof SORT_KEYS)[number];
  title: string;
  first?: Order;
}

/** A click sorts by its column, a second reverses that, and a third goes back to newest first. */
function Heading({ by, title, first = "descending", children, ...rest }: HeadingProps) {
  const { sort, order } = useSelection();
  const sorted = sort === by;
  const Arrow = order === "ascending" ? IconArrowUp : IconArrowDown;
  function resort() {
    if (!sorted) select({ sort: by, order: first });
    else if (order !== first) select({ sort: "", order: "" });
    else select({ sort: by, order: first === "ascending" ? "descending" : "ascending" });
  }
  return (
    <Table.Th aria-sort={sorted ? order : undefined} {...rest}>
      <div className={classes.heading}>
        {children}
        <UnstyledButton onClick={resort}>
          {title}
          {sorted && <Arrow size={13} aria-hidden />}
        </UnstyledButton>
      </div>
    </Table.Th>
  );
}

function NoRuns() {
  return (
    <EmptyState
      py={80}
      icon={<IconChartLine />}
      variant="light"
      title="No runs yet"
      description="Every net that you train is kept here, with its curves and weights."
    >
      <EmptyState.Actions>
        <Button component="a" href="#/">
          Train one
        </Button>
      </EmptyState.Actions>
    </EmptyState>
  );
}
