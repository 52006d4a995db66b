export const frontmatter = {description: 'Reads a file.', 'allowed-tools': 'file-read'};
export default (ctx, args) => ctx.manager.invoke('file-read', args);
