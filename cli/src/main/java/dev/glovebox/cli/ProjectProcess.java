package dev.glovebox.cli;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonSubTypes;
import com.fasterxml.jackson.annotation.JsonTypeInfo;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.glovebox.gateway.policy.Cidr;
import dev.glovebox.gateway.policy.NetworkPolicy;
import dev.glovebox.sandboxes.Policies;
import dev.glovebox.sandboxes.ProjectNetwork;
import dev.glovebox.sandboxes.Quotas;
import dev.glovebox.store.Database;
import dev.glovebox.store.Lock;
import dev.glovebox.store.Plan;
import dev.glovebox.store.Project;
import dev.glovebox.store.Records;
import java.io.IOException;
import java.util.List;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** The unprivileged half of {@code glovebox project}. */
public final class ProjectProcess {
    @JsonTypeInfo(use = JsonTypeInfo.Id.SIMPLE_NAME)
    @JsonSubTypes({@JsonSubTypes.Type(Change.class), @JsonSubTypes.Type(Show.class)})
    sealed interface Task {}

    /** What is null stays as it is, except for a default policy that is being set. */
    record Change(
            Project project,
            PlanOptions.Change plan,
            boolean setsDefault,
            @Nullable NetworkPolicy defaultPolicy,
            @Nullable NetworkPolicy ceiling,
            @Nullable List<Cidr> opened)
            implements Task {
        ProjectNetwork applyTo(ProjectNetwork before) {
            return new ProjectNetwork(
                    setsDefault ? defaultPolicy : before.defaultPolicy(),
                    requireNonNullElse(ceiling, before.ceiling()),
                    requireNonNullElse(opened, before.openedRanges()));
        }
    }

    record Show(boolean json) implements Task {}

    private ProjectProcess() {}

    public static void main(String[] arguments) throws IOException {
        RecordsOptions.Job job = RecordsOptions.Job.read();
        try (Records records = job.open()) {
            Database database = records.database();
            Policies policies = new Policies(database, records.key());
            switch (job.task(Task.class)) {
                case Change change -> {
                    database.atomically(Lock.project(change.project()), () -> {
                        policies.set(change.project(), change.applyTo(policies.of(change.project())));
                        database.plans()
                                .set(
                                        change.project(),
                                        change.plan().applyTo(database.plans().of(change.project())));
                    });
                    Table.print(List.of(row(change.project(), policies, database)), false, "");
                }
                case Show show ->
                    Table.print(
                            database.sealed().projects().stream()
                                    .map(project -> row(project, policies, database))
                                    .toList(),
                            show.json(),
                            "no project has settings");
            }
        } catch (IOException | RuntimeException e) {
            Glovebox.say(Glovebox.describe(e));
            System.exit(1);
        }
    }

    private static ObjectNode row(Project project, Policies policies, Database database) {
        ProjectNetwork network = policies.of(project);
        ObjectNode row = JsonNodeFactory.instance
                .objectNode()
                .put("team", project.team())
                .put("project", project.name())
                .put("default", Policies.describe(requireNonNullElse(network.defaultPolicy(), network.ceiling())))
                .put("ceiling", Policies.describe(network.ceiling()));
        network.openedRanges().stream().map(Cidr::toString).forEach(row.putArray("private")::add);
        Plan plan = database.plans().of(project);
        ArrayNode limits = row.put("plan", plan.name()).putArray("limits");
        new TreeMap<>(plan.limits())
                .forEach((limit, amount) -> limits.add(
                        limit.label() + "=" + Quotas.words(limit, amount).replace(" ", "")));
        return row;
    }
}
