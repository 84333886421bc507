// A relative base lets the built app be served from any path. The package itself needs no settings.
export default { base: "./" };
