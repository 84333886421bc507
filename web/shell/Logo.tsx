const address = document.querySelector<HTMLLinkElement>("link[rel=icon]")?.href;

export function Logo({ size }: { size: number }) {
  return <img src={address} width={size} height={size} alt="" />;
}
