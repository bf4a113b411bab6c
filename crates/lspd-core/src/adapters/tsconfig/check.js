// Prints the errors of a tsconfig.json as `tsc --noEmit --pretty false` does, without reading the
// project's sources where they cannot matter.
const [library, configPath, mode, ...extensions] = process.argv.slice(1);
/** @type {typeof import("typescript")} */
const ts = require(library);
/** @type {import("typescript").Diagnostic[]} */
const diagnostics = [];

/** @param {import("typescript").ParsedCommandLine} commandLine */
function checkProgram({ fileNames, options, projectReferences }) {
  // Older versions reject the two together.
  options.noEmit = options.noEmit || !options.emitDeclarationOnly;
  options.allowNonTsExtensions = extensions.length > 0;
  const host = ts.createCompilerHost(options);
  // As in tsserver, a referenced project need not be built.
  Object.assign(host, { useSourceOfProjectReferenceRedirect: () => true });
  const hasGlobalTypes =
    !options.noLib && (!options.lib || options.lib.some((name) => name.startsWith("lib.es")));
  if (hasGlobalTypes) {
    host.getSourceFile = (name, version) =>
      host.fileExists(name) ? ts.createSourceFile(name, "", version) : undefined;
  }
  const program = ts.createProgram({ rootNames: fileNames, options, projectReferences, host });
  diagnostics.push(...program.getOptionsDiagnostics());
  if (!hasGlobalTypes) diagnostics.push(...program.getGlobalDiagnostics());
}

const parsed = ts.getParsedCommandLineOfConfigFile(
  configPath,
  {},
  { ...ts.sys, onUnRecoverableConfigFileDiagnostic: (error) => diagnostics.push(error) },
  undefined,
  undefined,
  extensions.map((extension) => ({ extension, isMixedContent: true, scriptKind: ts.ScriptKind.Deferred })),
);
if (parsed) {
  diagnostics.push(...ts.getConfigFileParsingDiagnostics(parsed));
  if (mode === "project") checkProgram(parsed);
}
process.stdout.write(
  ts.formatDiagnostics(ts.sortAndDeduplicateDiagnostics(diagnostics), {
    getCurrentDirectory: ts.sys.getCurrentDirectory,
    getCanonicalFileName: (name) => name,
    getNewLine: () => "\n",
  }),
);
