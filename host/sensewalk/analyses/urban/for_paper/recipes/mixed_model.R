# A mixed model of the outcome on each feature of the surroundings. It needs lme4.
#
#     Rscript mixed_model.R [FEATURE ...]
#
# Run it in the folder that holds model_table.csv. It prints a CSV table, with a row for each feature. Name the
# features that you planned to test, since p_holm is corrected for all that are run.
#
# Do not fit a plain mixed model to windows.csv. Neighbouring windows are alike, and everyone settles, climbs
# and stops at the same places. Such a model has given p = .001 for an effect that was not there.

methods <- paste(
  "For each feature, a linear mixed model was fitted by REML to the adjusted means of each walk at each",
  "place (lme4), with a random slope by walker and a crossed random intercept by place. The standard error",
  "was the larger of the model's and a jackknife's by place. The t test had one degree of freedom fewer",
  "than the walkers or the places, whichever were fewer. Intervals and tests were widened by an allowance",
  "for errors in the adjustment for effort, and p values were corrected by Holm's method."
)

# From leaving out each place in turn. The model alone is misled by one place that is unlike the rest.
jackknife_error <- function(rows) {
  products <- tapply(rows$value * rows$outcome, rows$place, sum)
  squares <- tapply(rows$value^2, rows$place, sum)
  slopes <- (sum(products) - products) / (sum(squares) - squares)
  sqrt((length(slopes) - 1) * mean((slopes - mean(slopes))^2))
}

# The change in the outcome for one standard deviation of the feature, with its 95 % interval.
fit <- function(rows) {
  model <- lme4::lmer(
    outcome ~ value + (0 + value | participant) + (1 | place),
    data = rows,
    control = lme4::lmerControl(check.conv.singular = "ignore") # a variance may well be zero
  )
  slope <- coef(summary(model))["value", ]
  effect <- slope[["Estimate"]]
  error <- max(slope[["Std. Error"]], jackknife_error(rows))
  allowance <- rows$allowance[1]
  freedom <- min(length(unique(rows$participant)), length(unique(rows$place))) - 1
  margin <- qt(0.975, freedom) * error + allowance
  p <- 2 * pt(max(abs(effect) - allowance, 0) / error, freedom, lower.tail = FALSE)
  data.frame(feature = rows$feature[1], per = rows$per[1], effect, low = effect - margin, high = effect + margin, p)
}

table <- read.csv("model_table.csv", colClasses = c(participant = "character"), na.strings = "", encoding = "UTF-8")
features <- commandArgs(trailingOnly = TRUE)
if (length(features) == 0) features <- unique(table$feature)
unknown <- setdiff(features, table$feature)
if (length(unknown) > 0) stop("model_table.csv has no ", toString(unknown), ". See exclusions.csv.", call. = FALSE)

table <- table[table$feature %in% features, ]
effects <- do.call(rbind, lapply(split(table, table$feature), fit))
effects$p_holm <- p.adjust(effects$p, "holm")
write.csv(effects, row.names = FALSE)
message("For the methods: ", methods)
