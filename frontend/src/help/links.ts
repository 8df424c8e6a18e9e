import topics from "./topics.json";

export type Topic = keyof typeof topics;

/** A link's attributes. Help opens in another tab, so the playground stays as it is. */
export const helpOn = (topic: Topic) => ({ href: `help/${topics[topic]}`, target: "_blank" });
