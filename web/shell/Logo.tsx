const address = new URL("./icon.svg", import.meta.url).href;

export function Logo({ size }: { size: number }) {
  return <img src={address} width={size} height={size} alt="" />;
}
