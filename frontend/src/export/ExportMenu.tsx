import { Loader, Menu, Text } from "@mantine/core";
import {
  type Icon,
  IconBrandPython,
  IconDatabase,
  IconDownload,
  IconFile,
  IconFileAnalytics,
  IconFlame,
  IconGridDots,
  IconTable,
  IconTableImport,
  IconTopologyStar3,
} from "@tabler/icons-react";
import { useState } from "react";
import { useCatalogue } from "../api/catalogue";
import { answer, api, ofRun } from "../api/client";
import type { Wire } from "../api/types";
import { isSiamese } from "../draft/store";
import { useSession } from "../session/store";
import { plural } from "../ui/format";
import { HeaderButton } from "../ui/HeaderButton";
import { report } from "../ui/report";
import classes from "./export.module.css";
import { PredictTable } from "./PredictTable";
import { saveExport } from "./saving";

const ICONS: Record<string, Icon> = {
  html: IconFileAnalytics,
  csv: IconTable,
  pytorch: IconFlame,
  numpy: IconBrandPython,
  onnx: IconTopologyStar3,
  safetensors: IconGridDots,
  examples: IconDatabase,
};

/** The files that the run on show can be taken away as. */
export function ExportMenu() {
  const id = useSession(({ run }) => run?.id);
  const dataId = useSession(({ run }) => run && !isSiamese(run.spec) && run.spec.data.id);
  const images = useCatalogue(({ datasets }) =>
    datasets.find((one) => one.id === dataId && one.kind === "image"),
  );
  const [opened, setOpened] = useState(false);
  const [offer, setOffer] = useState<Wire["Exports"] & { id: string }>();
  const [saving, setSaving] = useState(0);
  const [predictingWith, setPredictingWith] = useState<string>();
  const current = offer?.id === id ? offer : undefined;

  // It opens only once it has its items, so that the keyboard finds them.
  async function open() {
    if (!id) return;
    try {
      setOffer({ ...(await answer(api.GET("/api/runs/{id}/export", ofRun(id)))), id });
      setOpened(true);
    } catch (error) {
      report("The run can't be exported", error);
    }
  }

  function save(run: string, format: Wire["ExportFormat"]) {
    setSaving((count) => count + 1);
    saveExport(run, format)
      .catch((error: unknown) => report(`${format.title} can't be exported`, error))
      .finally(() => setSaving((count) => count - 1));
  }

  return (
    <>
      <Menu
        position="bottom-end"
        opened={opened && !!current}
        onChange={(wanted) => (wanted ? void open() : setOpened(false))}
      >
        <Menu.Target>
          <HeaderButton
            label="Export"
            disabled={!id}
            icon={saving ? <Loader size={16} color="gray" /> : <IconDownload size={16} />}
          />
        </Menu.Target>
        <Menu.Dropdown className={classes.menu}>
          <Source />
          {current?.formats.map((format) => (
            <Item
              key={format.format}
              {...format}
              icon={ICONS[format.format] ?? IconFile}
              ending={format.file_name.slice(format.file_name.lastIndexOf("."))}
              onClick={() => save(current.id, format)}
            />
          ))}
          <Menu.Divider />
          <Item
            title={images ? "Predict images…" : "Predict a table…"}
            description={`Drop in new ${images ? "images" : "rows"}, and get the net's answers`}
            obstacle={images ? null : (current?.table_obstacle ?? null)}
            icon={IconTableImport}
            onClick={() => setPredictingWith(id)}
          />
        </Menu.Dropdown>
      </Menu>
      {predictingWith && (
        <PredictTable
          run={predictingWith}
          images={images}
          onClose={() => setPredictingWith(undefined)}
        />
      )}
    </>
  );
}

function Source() {
  const step = useSession(({ run }) => run?.step);
  return (
    <Menu.Label>
      {step ? `This run, after ${plural(step, "step")}` : "This net is not trained yet"}
    </Menu.Label>
  );
}

interface ItemProps extends Pick<Wire["ExportFormat"], "title" | "description" | "obstacle"> {
  icon: Icon;
  ending?: string;
  onClick: () => void;
}

function Item({ title, description, obstacle, icon: Glyph, ending, onClick }: ItemProps) {
  return (
    <Menu.Item
      leftSection={<Glyph size={18} stroke={1.6} />}
      disabled={!!obstacle}
      onClick={onClick}
    >
      <span className={classes.title}>
        {title}{" "}
        <Text span size="xs" c="dimmed">
          {ending}
        </Text>
      </span>
      <Text span display="block" size="xs" c="dimmed">
        {obstacle ?? description}
      </Text>
    </Menu.Item>
  );
}
